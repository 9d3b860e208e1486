# YAML has the same keys and the same meaning as TOML. Quote text that starts with `*`, `{` or `-`.
version: 1

limits:
  dataset_bytes: 200 KiB

rules:
  raw-data-is-read-only:
    on: [write, delete]
    when:
      path: data/raw/**
    decision: deny
    reason: "{path} is source data, and there is no other copy."
    instead: Write the result to data/derived/.
    examples:
      match:
        - rm data/raw/2024.csv
        - write: data/raw/notes.txt
      pass:
        - sort data/raw/2024.csv > data/derived/sorted.csv

  sample-large-datasets:
    on: read
    when:
      path: ["*.csv", "*.jsonl"]
      ranged: false
      output: shown
      file.bytes: { over: $dataset_bytes }
    decision: deny
    reason: "{path} is too large to read whole."
    instead: Look at a sample with `head -n 20 {path}`.
    examples:
      match:
        - shell: cat data/raw/2024.csv
          facts: { file.bytes: 5 MiB }
      pass:
        - shell: head -n 20 data/raw/2024.csv
          facts: { file.bytes: 5 MiB }
