"""One small file a message type: its fields, as the arrays of the scorer."""
