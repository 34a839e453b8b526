Country: [Canada, Germany, India, United Kingdom, United States]
YearsCodedJob: {min: 0, max: 60}
OpenSource: [0, 1]
Hobby: [0, 1]
CompanySizeNumber: {min: 1, max: 1000000}
Remote: [Not remote, Remote]
CareerSatisfaction: {min: 0, max: 10}
Data_scientist: [0, 1]
Database_administrator: [0, 1]
Desktop_applications_developer: [0, 1]
Developer_with_stats_math_background: [0, 1]
DevOps: [0, 1]
Embedded_developer: [0, 1]
Graphic_designer: [0, 1]
Graphics_programming: [0, 1]
Machine_learning_specialist: [0, 1]
Mobile_developer: [0, 1]
Quality_assurance_engineer: [0, 1]
Systems_administrator: [0, 1]
Web_developer: [0, 1]
Salary: {min: 0, max: 1000000}
