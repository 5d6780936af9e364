/* The release, as --version, the profile and requests to the model hub give it. */
#pragma once

#define VITRO_VERSION "0.2.0"
