from goalq_api.cli import main

main()
