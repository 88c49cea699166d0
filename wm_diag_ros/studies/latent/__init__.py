"""What a latent model knows and predicts, read through a frozen decoder."""
