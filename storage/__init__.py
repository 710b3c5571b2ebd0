"""How anything gets onto the disk and back: safe writing, files of arrays, and migrations."""
