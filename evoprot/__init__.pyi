from . import plots as plots
from . import testing as testing
from .contracts.baseline import Baseline as Baseline
from .contracts.breeding import Offspring as Offspring
from .contracts.breeding import StrategyContext as StrategyContext
from .contracts.component import Component as Component
from .contracts.context import Context as Context
from .contracts.derived import DerivedModel as DerivedModel
from .contracts.encoding import Encoding as Encoding
from .contracts.fitness import Climb as Climb
from .contracts.fitness import Fitness as Fitness
from .contracts.fitness import PanelContext as PanelContext
from .contracts.fitness import TrainingData as TrainingData
from .contracts.individuals import Breeder as Breeder
from .contracts.kinds import component as component
from .contracts.panels import Panels as Panels
from .contracts.panels import join_genomes as join_genomes
from .contracts.panels import masks_of as masks_of
from .contracts.parameters import Count as Count
from .contracts.parameters import NonNegative as NonNegative
from .contracts.parameters import Probability as Probability
from .contracts.population import Finding as Finding
from .contracts.population import Population as Population
from .contracts.population import Scored as Scored
from .contracts.recipe import Recipe as Recipe
from .contracts.selection import Selection as Selection
from .contracts.space import SearchSpace as SearchSpace
from .contracts.step import Step as Step
from .contracts.stopping import AllOf as AllOf
from .contracts.stopping import AnyOf as AnyOf
from .contracts.stopping import StopRule as StopRule
from .contracts.stopping import all_of as all_of
from .contracts.stopping import any_of as any_of
from .contracts.strategy import Strategy as Strategy
from .contracts.variation import Crossover as Crossover
from .contracts.variation import Fate as Fate
from .contracts.variation import Mutation as Mutation
from .core.arrays import BoolArray as BoolArray
from .core.arrays import FloatArray as FloatArray
from .core.arrays import Genomes as Genomes
from .core.arrays import IntArray as IntArray
from .core.arrays import medians as medians
from .core.arrays import slices as slices
from .core.axis import ppm_bins as ppm_bins
from .core.chance import Wheel as Wheel
from .core.chance import coin_flips as coin_flips
from .core.cohort import Cohort as Cohort
from .core.compiling import kernel as kernel
from .core.dataset import Dataset as Dataset
from .core.dataset import SetAside as SetAside
from .core.design import Adjustment as Adjustment
from .core.design import Units as Units
from .core.design import variance_ratio as variance_ratio
from .core.design import with_several as with_several
from .core.errors import EvoprotError as EvoprotError
from .core.errors import InputError as InputError
from .core.errors import PluginError as PluginError
from .core.errors import SampleError as SampleError
from .core.errors import listing as listing
from .core.errors import unknown as unknown
from .core.features import Features as Features
from .core.folds import Split as Split
from .core.folds import stratified_folds as stratified_folds
from .core.inputs import fitted_columns as fitted_columns
from .core.matrix_noise import noise_edge as noise_edge
from .core.model import Model as Model
from .core.model import Terms as Terms
from .core.outcomes.base import Outcome as Outcome
from .core.outcomes.base import subject_weights as subject_weights
from .core.outcomes.classes import Classes as Classes
from .core.outcomes.numbers import Numbers as Numbers
from .core.outcomes.survival import Survival as Survival
from .core.outer_fold import inside_outer_fold as inside_outer_fold
from .core.predictor import Predictor as Predictor
from .core.process_state import seeded_globals as seeded_globals
from .core.ranks import FEWEST_COLUMNS as FEWEST_COLUMNS
from .core.ranks import GAP as GAP
from .core.ranks import score_table as score_table
from .core.ranks import sorted_keys as sorted_keys
from .core.routing import BySubject as BySubject
from .core.routing import TakesGroups as TakesGroups
from .core.routing import request_groups as request_groups
from .core.seeding import seeded as seeded
from .engine.from_deap import from_deap as from_deap
from .evaluation.analysis.analyse import analyse as analyse
from .evaluation.analysis.result import Analysis as Analysis
from .evaluation.assessment.assess import assess as assess
from .evaluation.assessment.result import Assessment as Assessment
from .evaluation.auditing import audit as audit
from .evaluation.auditing.finding import AuditFinding as AuditFinding
from .evaluation.calling import call as call
from .evaluation.noise import negative_control as negative_control
from .evaluation.noise import noise_region as noise_region
from .evaluation.recalibration import recalibrate as recalibrate
from .evaluation.validation import Validation as Validation
from .evaluation.validation import validate as validate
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
from .search.classifier import PanelSearch as PanelSearch
from .search.config import from_config as from_config
from .search.config import load_config as load_config
from .search.config import save_config as save_config
from .search.config import to_config as to_config
from .search.preparation import preparation_steps as preparation_steps
from .search.recipes import recipe as recipe
from .search.record import RunRecord as RunRecord
from .search.regressor import PanelRegressor as PanelRegressor
from .search.saving import load as load
from .search.saving import save as save
from .search.survival import PanelSurvival as PanelSurvival
from .studies.compare import benchmark as benchmark
from .studies.compare import compare as compare
from .studies.problems import suite as suite
from .studies.study import Study as Study
from .studies.study_file import read_study as read_study
from .studies.variants import variants as variants

__version__: str

def _new(stored_name: str) -> object: ...

# Built-in steps and baselines, found through their entry points.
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
