format: jb-book
root: index
parts:
  - caption: The argument
    numbered: 1
    chapters:
      - file: chapters/argument/introduction
      - file: chapters/argument/method
      - file: chapters/argument/synthetic
      - file: chapters/argument/twenty-tables
      - file: chapters/argument/conclusions
  - caption: Background
    numbered: 1
    chapters:
      - file: chapters/foundations/why-protect
      - file: chapters/foundations/masking
      - file: chapters/foundations/shapley-values
  - caption: The talk, repeated
    numbered: 1
    chapters:
      - file: chapters/findings/claims
      - file: chapters/findings/equal-risk
  - caption: Further results
    numbered: 1
    chapters:
      - file: chapters/findings/protection
      - file: chapters/findings/moved-or-wrong
      - file: chapters/findings/keeping-explanations
      - file: chapters/beyond/game
      - file: chapters/beyond/explainers
      - file: chapters/beyond/models
      - file: chapters/findings/explorer
  - caption: Privacy by design
    numbered: 1
    chapters:
      - file: chapters/lifecycle/hidden-populations
      - file: chapters/lifecycle/randomised-response
      - file: chapters/lifecycle/encryption
      - file: chapters/lifecycle/anonymity
      - file: chapters/lifecycle/federated
      - file: chapters/lifecycle/homomorphic
      - file: chapters/lifecycle/differential-privacy
      - file: chapters/lifecycle/attacks
      - file: chapters/lifecycle/techniques-compared
  - caption: In practice
    numbered: 1
    chapters:
      - file: chapters/practice/own-table
      - file: chapters/practice/own-method
  - caption: The evidence
    numbered: 1
    chapters:
      - file: chapters/experiments/experiment
  - caption: Reference
    chapters:
      - file: chapters/closing/glossary
      - file: chapters/closing/bibliography
      - file: chapters/closing/cite
      - file: chapters/closing/provenance
  - caption: Manual
    chapters:
      - file: docs/installation
      - file: docs/commands
      - file: docs/audit
      - file: docs/releases
      - file: docs/evaluate
      - file: docs/risk
      - file: docs/files
      - file: docs/api
      - file: docs/methods
      - file: docs/explaining
      - file: docs/techniques
      - file: docs/results
      - file: docs/limits
      - file: docs/performance
      - file: docs/extending
