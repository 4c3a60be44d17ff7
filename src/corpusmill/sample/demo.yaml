# The demo. All its text was written for corpusmill by a language model, and has faults planted in it:
# the ids in corpus/ say which. Every model is fitted here from a few paragraphs, so nothing is downloaded.
name: demo
store: store
sources:
  - {name: articles, path: "corpus/*.jsonl"}
clean: {chinese_variant: zh-cn}
language:
  fit: {en: [reference/en.jsonl, spam/en.jsonl], zh: [reference/zh.jsonl, spam/zh.jsonl], de: other/de.jsonl}
  keep: [en, zh]
heuristics: {}
perplexity:
  fit: {en: reference/en.jsonl, zh: reference/zh.jsonl}
  keep_fraction: 0.88
quality:
  fit: {positive: "reference/*.jsonl", negative: "spam/*.jsonl"}
  min_score: 0.5
exact_dedup: {}
near_dedup: {threshold: 0.8}
span_dedup: {unit: paragraph}
tokenize: {tokenizer: char}
train: {preset: tiny}
