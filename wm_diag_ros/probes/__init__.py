"""Questions of "what if?" for a model. A probe never commands the vehicle."""
