"""The closed loop: can a planner fly with this model?"""
