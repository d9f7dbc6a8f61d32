"""`rgbd compare`"""

from typer import Context

from rgbdcli import options, results
from stages.core.outputs import Output
from stages.settings import WORK, Settings

PIPED = True
JSON_KIND = results.COMPARISON
EXAMPLE = """rgbd compare before.json after.json
rgbd compare result.json --channels rgb,fused
rgbd compare ours-*.json theirs-*.json --table paper.tex"""


def command(
    context: Context,
    inputs: results.Runs = None,
    channels: results.Channels = "",
    names: results.Names = "",
    json_file: options.Json = None,
    tables: results.Tables = None,
    overwrite: options.Overwrite = False,
    work: options.Work = WORK,
    jobs: options.Jobs = 0,
    no_input: options.NoInput = False,
) -> None:
    """Test whether systems differ on the same probes, over any number of runs."""
    from stages.results.compare import compare
    from stages.results.table_files import TableFile

    settings = Settings(work=work, jobs=jobs)
    out = json_file and Output(json_file, JSON_KIND, overwrite=overwrite)
    files = [TableFile(path, overwrite) for path in tables or ()]
    comparison = compare(
        *results.runs_in(context.obj, inputs, no_input, settings),
        channels=channels.replace(",", " ").split(),
        names=results.listed(names),
        settings=settings,
    )
    for file in files:
        file.write(comparison)
    if out:
        results.write_json(out, comparison)
    results.show(context.obj, comparison)
