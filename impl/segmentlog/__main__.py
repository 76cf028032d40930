from segmentlog.cli import main

main(prog_name="segmentlog")
