from sessioncheck.front.cli import main

main()
