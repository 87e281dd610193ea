package main

import "github.com/legate-ci/legate/reports"

func (c *call) tellGitHub(report *reports.Report) {}
