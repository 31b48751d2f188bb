"""`train`."""

from typing import Annotated

from typer import Argument, Option

from vodbench.cli.app import Address, Data, DeviceChoice, app


@app.command()
def train(
    recipe: Annotated[str, Argument(help="A recipe file.")],
    data: Data = None,
    out: Annotated[
        str | None, Option(metavar="PATH", help="The weights' folder, or the last step's .safetensors file.")
    ] = None,
    workers: Annotated[
        int | None, Option(help="Processes that train together. Default: one per GPU, else one.")
    ] = None,
    address: Address = None,
    device: DeviceChoice = "auto",
) -> None:
    """Train the weights of a recipe. Run it again to resume."""
    from vodbench import api

    print(*api.train(recipe, data=data or (), out=out, workers=workers, address=address, device=device), sep="\n")
