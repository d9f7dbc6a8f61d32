"""RGB-D face recognition as a library: one module per stage.

Nothing here prints. Warnings, such as a file that cannot be read, go to the `stages` logger.
"""

import logging

logging.getLogger(__name__).addHandler(logging.NullHandler())
