"""Outlines and drawings, for people to look at. OpenCV is loaded only when one is made."""
