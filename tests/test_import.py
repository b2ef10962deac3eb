import subprocess
import sys

SCRIPT = """
import sys
import regcompare as rc
assert not {"networkx", "matplotlib.pyplot", "corner"} & sys.modules.keys()
assert "DAG" in dir(rc) and not hasattr(rc, "DAGs")
assert rc.DAG("a -> b").variables == ["a", "b"]
"""


def test_slow_libraries_load_on_first_use():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
