# A notebook that is not listed here can be run with `genbook run`, but is not built.
format: jb-book
root: book/index
parts:
  - caption: Before you start
    chapters:
      - file: book/primer
  - caption: Do generalisation results generalise?
    numbered: 1
    chapters:
      - file: notebooks/nli_finetuning
      - file: notebooks/residual_analysis
      - file: notebooks/known_truth
      - file: notebooks/contamination
      - file: notebooks/beyond_nli
  - caption: How far does in-context learning generalise?
    numbered: 1
    chapters:
      - file: notebooks/icl_function_fitting
      - file: notebooks/icl_limits
      - file: notebooks/token_function_fitting
      - file: notebooks/tool_calling
      - file: notebooks/translation
  - caption: Together
    numbered: 1
    chapters:
      - file: notebooks/synthesis
      - file: notebooks/your_own_scores
  - caption: Reference
    chapters:
      - file: book/seminars
      - file: book/reproducibility
      - file: book/glossary
      - file: book/credits
      - file: book/bibliography
