"""What history costs, and whether archiving survives crashes."""
