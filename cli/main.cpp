#include "cli/commands.h"

int main(int argc, char** argv) { return lanewise::cli::execute(argc, argv); }
