"""The dashboard: a Qt widget, its link to ROS, and the rqt plugin that joins them."""
