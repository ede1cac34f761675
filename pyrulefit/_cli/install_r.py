"""``pyrulefit install-r``."""

import click


@click.command("install-r")
@click.option(
    "--with",
    "packages",
    multiple=True,
    metavar="PACKAGE",
    help="Add a conda-forge package, such as r-pre. Repeatable; later runs remember it.",
)
@click.option("--rebuild", is_flag=True, help="Delete the runtime and install it again.")
@click.option(
    "--channel",
    metavar="URL|FOLDER",
    help="A mirror of conda-forge, or a folder of its packages, to install from.",
)
def install_r(packages: tuple[str, ...], rebuild: bool, channel: str | None) -> None:
    """Install a private R, with no root and no conda.

    It goes into your cache folder, or the folder that PYRULEFIT_R_DIR names.
    """
    from r_bridge._build import sampler_library
    from r_bridge._install import install_runtime

    runtime = install_runtime(packages, rebuild=rebuild, channel=channel, say=click.echo)
    sampler_library(runtime)
    click.echo(f"R is ready in {runtime.r_home}")
