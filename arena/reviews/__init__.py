"""Reviews of games: what each move lost, and what would have been better."""
