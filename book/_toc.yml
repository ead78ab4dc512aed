# Pages with no file here are executed notebooks, which `make book` adds. So is status.md.
format: jb-book
root: index
parts:
  - caption: "Part I: a kink in a stream"
    chapters:
      - file: stream/method
      - file: stream/simulation
      - file: stream/preprocessing
      - file: stream/networks
        sections:
          - glob: stream/training/*
      - file: stream/comparison
        sections:
          - glob: stream/diagnostics/*
      - file: stream/posteriors
      - file: stream/simulator
      - file: stream/errata
  - caption: Manual
    chapters:
      - file: running
      - file: conventions
      - file: api
      - file: bibliography
      - file: status
