# The demo. A language model wrote all its text for corpusmill. The articles have faults planted in them, and their ids
# say which. The stories are put together from a few sentence patterns, which a tiny model can learn in seconds.
# Every model is fitted here from a few paragraphs, so nothing is downloaded.
name: demo
store: store
sources:
  - {name: articles, path: "corpus/*.jsonl"}
  - {name: stories, path: "stories/*.jsonl"}
clean: {chinese_variant: zh-cn}
language:
  fit: {en: [reference/en.jsonl, spam/en.jsonl], zh: [reference/zh.jsonl, spam/zh.jsonl], de: other/de.jsonl}
  keep: [en, zh]
heuristics: {}
perplexity:
  fit: {en: reference/en.jsonl, zh: reference/zh.jsonl}
  keep_fraction: 0.99
quality:
  fit: {positive: "reference/*.jsonl", negative: "spam/*.jsonl"}
  min_score: 0.5
toxicity:
  fit: {positive: "insults/*.jsonl", negative: "reference/*.jsonl"}
  max_score: 0.5
dsir:
  target: "reference/*.jsonl"
  raw: "notices/*.jsonl"
  min: -100
contamination:
  benchmarks: [{name: quiz, path: benchmark/quiz.jsonl, fields: [question]}]
exact_dedup: {}
near_dedup: {threshold: 0.8}
span_dedup: {unit: paragraph}
tokenize: {fit: {vocab_size: 2048}}
train: {preset: tiny, tokens: 500000}
