# A web corpus in the manner of CCNet: drop repeated paragraphs, and keep the pages that a model
# of Wikipedia finds most fluent. Unlike CCNet, it scores pages before it cuts their repeated paragraphs.
# Put Common Crawl WET files in crawl/, and some Wikipedia text, in any format, in wikipedia/en/ and wikipedia/zh/.
name: ccnet
sources:
  - {name: crawl, path: crawl}
clean: {pii: true}
language: {keep: [en, zh], min_score: 0.5}
perplexity:
  fit: {en: wikipedia/en, zh: wikipedia/zh}
  buckets: [head, middle]
exact_dedup: {}
span_dedup: {unit: paragraph}
tokenize: {fit: {vocab_size: 32000}}
