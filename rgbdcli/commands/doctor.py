"""`rgbd doctor`"""

from typer import echo

from rgbdcli import options
from rgbdcli.console import printable
from stages.settings import DATA, PACK, WORK, Settings

EXAMPLE = "rgbd doctor --data ~/datasets"


def command(
    data: options.Data = DATA, pack: options.Pack = PACK, work: options.Work = WORK
) -> None:
    """Report the devices, runtimes, pack and datasets found, and what to do about each gap."""
    from stages.doctor import doctor

    for topic, state, advice in doctor(Settings(work=work, data=data, pack=pack)):
        echo(printable(f"{topic:<12} {state}"))
        if advice:
            echo(printable(f"{'':<12} -> {advice}"))
