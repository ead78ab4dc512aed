# Pages with no file here are executed notebooks, which `make book` adds.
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
      - file: stream/shipped
      - file: stream/refinement
      - file: stream/studies
      - file: stream/simulator
      - file: stream/errata
  - caption: "Part I: real streams"
    chapters:
      - file: stream/fitting
      - file: stream/validation
      - file: stream/aau
      - file: stream/gd1
  - caption: "Part I: your own stars"
    chapters:
      - file: stream/own_analysis
      - file: stream/any_sample
      - file: stream/planner
      - file: stream/members
      - file: stream/catalogs
      - file: stream/formats
  - caption: "Part II: a wake in the halo"
    chapters:
      - file: halo/method
      - file: halo/simulation
      - file: halo/field_level
      - file: halo/basis
      - file: halo/compression
      - file: halo/information
      - file: halo/inference
      - file: halo/anisotropy
      - file: halo/estimator
      - file: halo/model
      - file: halo/guard
      - file: halo/halodance
      - file: halo/departures
  - caption: Manual
    chapters:
      - file: running
      - file: cluster
      - file: measured
      - file: conventions
      - file: architecture
      - file: api
        sections:
          - file: api/stream
          - file: api/halo
          - file: api/survey
          - file: api/dynamics
          - file: api/inference
          - file: api/pipeline
          - file: api/plots
          - file: api/page
      - file: bibliography
      - file: status
