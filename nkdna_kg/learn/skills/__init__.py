"""Cloning controllers into policies, and those into a skill memory."""
