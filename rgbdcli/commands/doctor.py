"""`rgbd doctor`"""

from typer import echo

from rgbdcli import options
from rgbdcli.console import shown
from stages.settings import DATA, PACK, WORK, Settings

EXAMPLE = "rgbd doctor --data ~/datasets"


def command(
    data: options.Data = DATA, pack: options.Pack = PACK, work: options.Work = WORK
) -> None:
    """Check this machine, and say what to do about each gap."""
    from stages.doctor import doctor

    for topic, state, advice in doctor(Settings(work=work, data=data, pack=pack)):
        echo(shown(f"{topic:<12} {state}"))
        if advice:
            echo(shown(f"{'':<12} -> {advice}"))
