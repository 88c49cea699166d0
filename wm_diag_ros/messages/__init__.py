"""From serialized messages to arrays."""
