package ruby

import (
	"context"
	"fmt"

	"github.com/legate-ci/legate/rewrite/internal/lang"
)

func (language) Survey(ctx context.Context, script lang.Source, exec lang.Exec) (lang.Survey, error) {
	var survey lang.Survey
	answers, err := ask(ctx, exec, surveySource, nil, []lang.Source{script})
	if err != nil {
		return survey, err
	}
	for _, rec := range answers[0] {
		switch rec.text(0) {
		case "problem":
			return lang.Survey{}, fmt.Errorf("%s: line %d: %s", script.Name, rec.number(2), rec.text(4))
		case "constant":
			survey.Constants = append(survey.Constants, lang.Candidate{
				Name: rec.text(1), Line: rec.number(2), Value: rec.text(3), DerivedFrom: rec.text(4), Written: rec.text(5) == "true",
			})
		case "env":
			survey.Env = append(survey.Env, rec.text(1))
		case "helper":
			survey.Helpers = append(survey.Helpers, rec.text(1))
		case "option":
			survey.Options = append(survey.Options, rec.text(1))
		}
	}
	return survey, nil
}
