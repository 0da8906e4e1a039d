import json
import subprocess
import sys


def read_offline_run(folder):
    """The records of the one offline W&B run in a folder, by their type."""
    (run,) = folder.glob("wandb/offline-run-*")
    line = [sys.executable, "-m", "wandb", "leet", "inspect", "--json", run]
    output = subprocess.run(line, check=True, capture_output=True, text=True).stdout
    records = {"run": [], "history": [], "summary": [], "artifact": []}
    for record in map(json.loads, output.splitlines()):
        records.get(record["type"], []).append(record.get(record["type"]))
    return records
