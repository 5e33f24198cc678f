from . import cohort as cohort
from . import data as data
from . import evolve as evolve
from . import model as model
from . import outcomes as outcomes
from . import plots as plots
from . import testing as testing
from . import utils as utils
from .cohort.cohort import Cohort as Cohort
from .cohort.routing import BySubject as BySubject
from .cohort.routing import TakesGroups as TakesGroups
from .data.dataset import Dataset as Dataset
from .data.features import Features as Features
from .evaluation.analysis import analyse as analyse
from .evaluation.analysis_result import Analysis as Analysis
from .evaluation.assessment import Assessment as Assessment
from .evaluation.assessment import assess as assess
from .evaluation.assessment import negative_control as negative_control
from .evaluation.assessment import noise_region as noise_region
from .evaluation.audit import audit as audit
from .evaluation.audit_result import AuditFinding as AuditFinding
from .evaluation.calling import call as call
from .evaluation.planning import LearningCurve as LearningCurve
from .evaluation.planning import learning_curve as learning_curve
from .evaluation.recalibration import recalibrate as recalibrate
from .evaluation.validation import Validation as Validation
from .evaluation.validation import validate as validate
from .evolve.breeding import Offspring as Offspring
from .evolve.breeding import StrategyContext as StrategyContext
from .evolve.component import Component as Component
from .evolve.component import Recipe as Recipe
from .evolve.context import Budget as Budget
from .evolve.context import Context as Context
from .evolve.encoding import Encoding as Encoding
from .evolve.fitness import PanelContext as PanelContext
from .evolve.from_deap import from_deap as from_deap
from .evolve.neighbours import Explorer as Explorer
from .evolve.operators import Crossover as Crossover
from .evolve.operators import Fate as Fate
from .evolve.operators import Mutation as Mutation
from .evolve.operators import Selection as Selection
from .evolve.parameters import Count as Count
from .evolve.parameters import NonNegative as NonNegative
from .evolve.parameters import Probability as Probability
from .evolve.population import Finding as Finding
from .evolve.population import Population as Population
from .evolve.population import Scored as Scored
from .evolve.proposal import Proposal as Proposal
from .evolve.space import Panels as Panels
from .evolve.space import SearchSpace as SearchSpace
from .evolve.stopping import StopRule as StopRule
from .evolve.stopping import all_of as all_of
from .evolve.stopping import any_of as any_of
from .evolve.strategy import Strategy as Strategy
from .model.baseline import Baseline as Baseline
from .model.model import DerivedModel as DerivedModel
from .model.model import Model as Model
from .model.plain import PlainModel as PlainModel
from .model.predictor import Predictor as Predictor
from .model.step import Step as Step
from .outcomes.base import Outcome as Outcome
from .plugin.hookspecs import hookimpl as hookimpl
from .reading.grid import Grid as Grid
from .reading.read import read as read
from .reading.reader import Export as Export
from .reading.reader import Reader as Reader
from .reading.simulate import Simulation as Simulation
from .reading.simulate import simulate as simulate
from .reading.source import Source as Source
from .reading.spectra import Spectrum as Spectrum
from .report.assay import assay_sheet as assay_sheet
from .report.run import write_report as write_report
from .report.run import write_results as write_results
from .report.study import write_study_report as write_study_report
from .report.validation import write_validation_report as write_validation_report
from .saving import load as load
from .saving import save as save
from .search.config import from_config as from_config
from .search.config import load_config as load_config
from .search.config import save_config as save_config
from .search.config import to_config as to_config
from .search.estimators import PanelRegressor as PanelRegressor
from .search.estimators import PanelSearch as PanelSearch
from .search.estimators import PanelSurvival as PanelSurvival
from .search.estimators import recipe as recipe
from .search.fitness import Fitness as Fitness
from .search.fitness import TrainingData as TrainingData
from .search.preparation import preparation_steps as preparation_steps
from .search.record import RunRecord as RunRecord
from .search.settings import component as component
from .studies.compare import benchmark as benchmark
from .studies.compare import compare as compare
from .studies.problems import suite as suite
from .studies.study import Study as Study
from .studies.study_file import read_study as read_study
from .studies.variants import variants as variants
from .utils.compiling import kernel as kernel
from .utils.errors import EvoprotError as EvoprotError
from .utils.errors import InputError as InputError
from .utils.errors import PluginError as PluginError
from .utils.errors import SampleError as SampleError

__version__: str
_own_names: list[str]

def _new(stored_name: str) -> object: ...

# Steps and baselines are found through their entry points. These lines serve only type checkers.
Align: type[Step]
DetectPeaks: type[Step]
MzRange: type[Step]
Normalise: type[Step]
PpmBins: type[Step]
RemoveBaseline: type[Step]
Smooth: type[Step]
BestMarker: type[Baseline]
Boosting: type[Baseline]
Lasso: type[Baseline]
PAM: type[Baseline]
