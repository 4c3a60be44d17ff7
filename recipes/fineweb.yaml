# An English web corpus in the manner of FineWeb and DCLM: main text from HTML,
# rules, a quality classifier, benchmark decontamination and MinHash.
# Put Common Crawl WARC files in crawl/, text that you want more of in examples/good/, a random sample of the crawl in
# examples/random/, and GSM8K's test set in benchmarks/gsm8k.jsonl.
name: fineweb
sources:
  - {name: crawl, path: crawl}
clean: {pii: [email, ip]}
language: {keep: [en], min_score: 0.65}
heuristics: {}
quality:
  fit: {positive: examples/good, negative: examples/random}
  keep_fraction: 0.5    # DCLM keeps 0.1
contamination:
  benchmarks: [{name: gsm8k, path: benchmarks/gsm8k.jsonl, fields: [question]}]
exact_dedup: {}
near_dedup: {threshold: 0.75}
tokenize: {tokenizer: openai-community/gpt2, formats: [megatron, llmc]}
