# For the reproducibility page. Under each experiment's name, rows of [what, the paper, this book].
# {field} stands for the values that the field takes in the manifests of the runs that the book uses.
nli:
  title: Fine-tuning on NLI (Boglioni et al.)
  rows:
    - [Models, "OPT from 2.7B to 30B, OLMo 2 from 7B to 32B, and SmolLM", "{model}"]
    - [Training sets, "SNLI, MNLI", "{train_set}. Shots are drawn from a fixed pool of each training split"]
    - [Shots, "32, 64, 128", "{shots}"]
    - [Length of training, "40 epochs *(code)*. Our summary mentions 600,000 steps, which we could not reconcile", "{steps} steps"]
    - [Batch size, "32 *(code)*", "{batch_size}"]
    - [Learning rate, "1e-5 *(code)*", "{learning_rate}"]
    - [LoRA, "rank 8, alpha 32, on attention *(code)*", "rank {lora_rank}, alpha {lora_alpha}, on {lora_targets}"]
    - [Test examples, "whole splits *(code)*", "{test_size} of each set, and {in_domain_factor} times as many in-domain"]
    - [Checkpoints, "not known to us", "{checkpoints}"]
    - [Seeds, "not known to us", "{seed}"]
    - [Correlations, "no intervals", "fitted run by run, with intervals; seeds pooled by Fisher's z"]
contamination:
  title: Contamination (Boglioni et al.)
  rows:
    - [Detectors, "Min-K%++ and guided completion", "Min-K%++, on {model}"]
    - [A known leak, "left to future work", "part of one test set is trained on before fine-tuning"]
icl:
  title: Function fitting (Zhang et al.)
  rows:
    - [Architectures, "GPT-2; an MLP and a KAN", "{architecture}"]
    - [Layers, "12 *(code)*", "{layers}"]
    - [Width, "256 *(code)*", "{width}"]
    - [Optimiser, "Adam at 1e-4 *(code)*", "{optimiser}, at {learning_rate}"]
    - [Steps, "50,000 *(code)*", "{steps}"]
    - [Batch size, "256 *(code)*", "{batch_size}"]
    - [Seeds, "not known to us", "{seed}"]
    - [Position embeddings start, "as in GPT-2 *(code)*", "{init}"]
    - [Inputs, "normal or uniform: both occur *(code)*", "uniform on −π to π"]
    - [Functions, "the released code departs from its description", "follow the description"]
token_fitting:
  title: Function fitting with numbers as text (Zhang et al.)
  rows:
    - [Models, "LLaMA 2, LLaMA 3 and Qwen2", "{model}"]
    - [Bases, "a·\\|x\\| and b·x² *(code)*", "those, and c·x; whole weights up to {largest_weight}"]
    - [Inputs, "whole numbers up to ±40 *(code)*", "up to ±{largest_x}"]
    - [Points in a prompt, "20 *(code)*", "{points}"]
    - [Arms, "before and after fine-tuning *(code)*", "{arm}"]
    - [Fine-tuning, "not known to us", "LoRA of rank {lora_rank}; {steps} steps"]
    - [Seeds, "not known to us", "{seed}"]
translation:
  title: Translation (Zhang et al.)
  rows:
    - [Models, "LLaMA 2, LLaMA 3 and Qwen2", "{model}"]
    - [Data, "WMT14 and CC100", "{corpus}, sentences of up to {most_words} words; {cc100_lines} lines of CC100"]
    - [Mixed sentences, "how they were made is not known to us", "words are swapped for their counterparts"]
    - [Examples in the prompt, "5", "{shots}"]
    - [Fine-tuning, "not known to us", "LoRA of rank {lora_rank}; {steps} steps"]
    - [Seeds, "not known to us", "{seed}"]
tool_calling:
  title: Tool calling (Zhang et al.)
  rows:
    - [Models, "LLaMA 2, LLaMA 3 and Qwen2", "{model}"]
    - [Training requests, "ToolBench", "{train_set}"]
    - [Test requests, "ToolBench", "{test_sets}"]
    - [Share of multi-API training, "none, or a mix", "{mixed_share}"]
    - [Fine-tuning, "not known to us", "LoRA of rank {lora_rank}; {steps} steps"]
    - [Seeds, "not known to us", "{seed}"]
