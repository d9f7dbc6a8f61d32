"""`python -m rgbdcli` runs `rgbd`."""

from rgbdcli.main import main

main()
