"""Run the notebooks, and store their outputs small and free of times and paths.

Each notebook's name ends with that of its data set, as in ``2-milk.ipynb``.
"""

import argparse
import base64
import io
import os
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image

from regcompare import datasets, files

# Run unseen before the first cell. No example should draw a warning.
STRICT = "import warnings, regcompare; warnings.simplefilter('error', regcompare.RegcompareWarning)"
# Not even a damaged cache then has an address to fall back on.
OFFLINE = "regcompare.datasets._HOST = 'offline://'"


def uncached(path):
    """Return the file that this notebook would have to download, if any."""
    source = datasets._DOWNLOADS.get(path.stem.split("-")[-1])
    cache = os.environ.get("REGCOMPARE_DATA")
    if source and not (cache and Path(cache, source.file).expanduser().exists()):
        return source.file
    return None


def execute(path, *, offline):
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(f"{STRICT}; {OFFLINE if offline else ''}"))
    NotebookClient(notebook, record_timing=False, coalesce_streams=True).execute()
    del notebook.cells[0]
    return notebook


def tidy(notebook):
    notebook.metadata.language_info = {"name": "python"}
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for count, cell in enumerate(code, 1):
        cell.execution_count = count
        # Progress bars and download messages hold times and paths.
        cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        for output in cell.outputs:
            if "execution_count" in output:
                output.execution_count = count
            if "image/png" in output.get("data", {}):
                output.data["image/png"] = with_palette(output.data["image/png"])


def with_palette(png):
    """Shrink a base64 PNG by keeping 256 colours."""
    image, buffer = Image.open(io.BytesIO(base64.b64decode(png))), io.BytesIO()
    image = image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
    image.save(buffer, "png", optimize=True)
    return base64.b64encode(buffer.getvalue()).decode()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="left out, all the notebooks")
    parser.add_argument("--check", action="store_true", help="run them, but write nothing")
    parser.add_argument("--offline", action="store_true", help="skip any that needs a download")
    options = parser.parse_args()
    for path in options.paths or sorted(Path(__file__).parent.glob("*.ipynb")):
        if options.offline and (file := uncached(path)):
            print(f"{path.name}: skipped, as REGCOMPARE_DATA holds no {file}", flush=True)
            continue
        notebook = execute(path, offline=options.offline)
        if not options.check:
            tidy(notebook)
            files.write(path, (nbformat.writes(notebook) + "\n").encode())
        print(f"{path.name}: ran", flush=True)


if __name__ == "__main__":
    main()
