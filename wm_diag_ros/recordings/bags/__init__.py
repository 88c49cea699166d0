"""ROS bags: finding their files, reading each kind of storage, and merging by time."""
