# Chinese Wikipedia, in Simplified characters, to a small model.
# Put a dump (zhwiki-latest-pages-articles*.xml.bz2) or WikiExtractor's output in dump/.
name: wikipedia-zh
schedule: "0 3 5 * *"   # dumps are made at the start of each month
sources:
  - {name: dump, path: dump}
clean: {chinese_variant: zh-cn, convert_script: true}
language: {keep: [zh]}
heuristics: {}          # drops stubs, and pages that are only lists
exact_dedup: {}
near_dedup: {threshold: 0.8}   # bots write thousands of articles from one template
tokenize: {tokenizer: char, formats: [megatron, nanogpt]}
train: {preset: small}
