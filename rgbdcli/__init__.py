"""The `rgbd` command line."""
