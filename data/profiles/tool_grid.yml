# The whole laptop-size study of tool_calling. The chapter's defaults are its published part.
study:
  - {arm: untrained}
  - {arm: [baseline, mixed], checkpoints: 21}
  - {arm: [untrained, baseline], prompt_examples: 3}
  - {arm: mixed, mixed_share: [0.1, 0.9, 1.0]}
  - {arm: [untrained, baseline, mixed], arguments: true}
