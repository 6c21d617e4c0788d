from hone_select.cli.main import main

main()
