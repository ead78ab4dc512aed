from .markdown import text as text
from .reports import quick_look as quick_look
from .reports import source_of as source_of
from .run import Run as Run
from .shards import gather as gather
from .studies import Study as Study
from .studies import load_study as load_study
from .studies import save_study as save_study
