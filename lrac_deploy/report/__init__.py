"""One self-contained HTML page on a verification or an evaluation."""

from lrac_deploy.report.evaluation import write_evaluation
from lrac_deploy.report.page import check_report_path
from lrac_deploy.report.verification import write_verification

__all__ = ["check_report_path", "write_evaluation", "write_verification"]
