"""What PPO adds to Stable-Baselines3."""
