"""Download CoreNLP's jars with Maven into the folder that CORENLP_HOME names.

The download is about 500 MB. Maven takes it from the repositories or mirrors in the user's own settings.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

import click

from biasbench.systems.resolvers.corenlp.installation import REFERENCE_VERSION

# Maven finds a jar's dependencies only for a project, so this one depends on CoreNLP's code and models.
_PROJECT = f"""<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>biasbench</groupId>
  <artifactId>corenlp-jars</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>edu.stanford.nlp</groupId>
      <artifactId>stanford-corenlp</artifactId>
      <version>{REFERENCE_VERSION}</version>
    </dependency>
    <dependency>
      <groupId>edu.stanford.nlp</groupId>
      <artifactId>stanford-corenlp</artifactId>
      <version>{REFERENCE_VERSION}</version>
      <classifier>models</classifier>
    </dependency>
  </dependencies>
</project>
"""


@click.command(help=__doc__)
@click.argument(
    "home", metavar="[FOLDER]", envvar="CORENLP_HOME", required=False, type=click.Path(file_okay=False)
)
def main(home: str | None) -> None:
    if not home:
        raise click.UsageError("Set CORENLP_HOME to the folder that is to hold the jars, or name a folder.")
    if not (maven := shutil.which("mvn")):
        raise click.ClickException(
            "Downloading CoreNLP needs Maven, and there is no `mvn` on the PATH. Install it (on Debian or "
            "Ubuntu, `apt install maven`, which also installs Java)."
        )
    folder = Path(home).expanduser().absolute()
    click.echo(f"Downloading CoreNLP {REFERENCE_VERSION} (about 500 MB) into {folder}.", err=True)
    with tempfile.TemporaryDirectory() as project:
        Path(project, "pom.xml").write_text(_PROJECT)
        goal = ["dependency:copy-dependencies", f"-DoutputDirectory={folder}"]
        if subprocess.run([maven, "--batch-mode", "--quiet", *goal], cwd=project).returncode:
            raise click.ClickException(
                "Maven could not download CoreNLP, and its own message is above. Check the network and the "
                "free disk space. A proxy or a mirror is set in ~/.m2/settings.xml."
            )
    click.echo(f"Done. CoreNLP's resolvers will run with CORENLP_HOME={folder}", err=True)


if __name__ == "__main__":
    main()
