# Every step of the chapter, with too little training to learn the task.
seeds: [0]
train_size: 8
test_size: 2
tracked_size: 1
candidates: 3
description_words: 4
steps: 4
batch_size: 2
study:
  - {arm: baseline}
  - {arm: mixed, checkpoints: 2}
  - {arm: mixed, mixed_share: 1.0}
  - {arm: baseline, prompt_examples: 1}
  - {arm: mixed, arguments: true}
