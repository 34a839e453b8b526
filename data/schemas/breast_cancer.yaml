Age: {min: 18, max: 110}
BMI: {min: 10, max: 70, decimals: 2}
Glucose: {min: 30, max: 500}
Insulin: {min: 0, max: 200, decimals: 3}
HOMA: {min: 0, max: 100, decimals: 3}
Leptin: {min: 0, max: 300, decimals: 3}
Adiponectin: {min: 0, max: 100, decimals: 3}
Resistin: {min: 0, max: 200, decimals: 3}
MCP.1: {min: 0, max: 5000, decimals: 3}
Classification: {min: 1, max: 2}
