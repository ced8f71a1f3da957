/* What can only be settled once the whole command line has been read. */
#ifndef WEIR_CLI_REVIEW_H
#define WEIR_CLI_REVIEW_H

#include "cli/command.h"

/* Fills in what options imply for each other, and refuses those that contradict each other. */
bool command_review(Command *command, Error *error);

#endif
