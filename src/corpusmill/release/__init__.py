"""Write the documents and the ledger."""
