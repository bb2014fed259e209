"""Surnames, places, brands, and the words that show what a capitalised phrase names."""

from biasbench.text.prose.lists import phrases, words

USUALLY_FIRST_NAMES = words(
    """adam albert andrew arthur charles daniel david edward gabriel isaac jack jacob john joseph louis luke
    mark matthew michael mohamed mohammed muhammad omar patrick peter philip richard robert samuel stephen
    william"""
)
"""Names that are sometimes surnames ("Mr James"), but are first names when they stand alone."""

SURNAMES = USUALLY_FIRST_NAMES | words(
    """abbas abbott abebe abernathy abraham abram acosta adams adeyemi agarwal aguilar aguirre ahmad ahmed
    alexander ali allan allen almeida alonso alvarado ambrose amos anand anderson andrews angus anthony arden
    armstrong arnold ashby ashley ashton atwood austin avila ayala aziz bach bacon bailey baker bakker baldwin
    bancroft banerjee banks barber barker barlow barnes barnett barr barrett barry barton bates beatty
    beauchamp beaufort beaumont beck becker bell bellamy benedict benjamin bennet bennett benton berg bernard
    berry bianchi bingham bird bishop black blackburn blackwell blaine blair blake bloom boateng bond booth
    bose bowden bowen bowles bowman boyd boyle bradley bradshaw brady bragg braithwaite brandt braun bray
    brennan brent brett brewer brewster briggs britt brock brody brooke brooks brown browne bruce bruno bryan
    bryant buchanan buckley bullock burch burgess burke burnett burns burton busch bush butler byrd byrne
    byron cabrera cahill cain calderon caldwell callahan calvert cameron campbell campos cannon cao cardenas
    carey carlisle carlson carlton carmichael carney carpenter carr carrillo carroll carson carter caruso
    carvalho carver casey cassidy castillo castro cavendish cecil cervantes chadwick chamberlain chambers chan
    chandler chang chapman chase chatterjee chen cheng chester cheung childs cho choi chopra chowdhury
    christie church churchill clark clarke clayton clement clifford clifton clinton cobb coffey cohen colbert
    colby cole coleman collins compton connell connor conrad conti contreras conway cook cooke cooper corbett
    cortez costa cotton cowan cox craig crane crawford cromwell crosby cross crowe cruz cummings curry curtis
    cusack dahl dale dalton daniels darby das davenport davies davis davison dawson day dean deleon delgado
    demir dempsey dennis dent desai desmond dewey dexter diallo diaz dickinson dillon dixon dlamini dodd
    doherty donovan douglas downey downs doyle drake drummond dryden dubois dudley duff duffy duke dumas
    dunbar duncan dunn dupont duran durand dwight dyer dylan earl eastman eaton edwards eliot elliot elliott
    ellis emery emmett english erickson ervin espinoza esposito estrada evans everett ewing fabian fairfax
    fallon farley farrell ferguson ferrari ferreira fields figueroa finch finley fischer fisher fitch
    fitzgerald flaherty flanagan fleming fletcher flores floyd flynn foley forbes ford forde forrest foster
    fournier fowler fox francis franco frank franklin fraser frazier frederick freeman frost fry fuentes
    fuller gage gallagher gallo gamble gandhi gao garcia gardner garland garner garrett garza gates gentry
    george gerard ghosh gibbs gibson gilbert gilchrist giles gill gillespie gilmore gilmour girard glenn
    glover glynn goddard godfrey golden goldie gomes goodman goodwin gordon gore gorman gould grace grady
    graham grant graves gray grayson greco green greene greer gregor gregory grey griffin griffith griffiths
    grimm gross guerrero guo gupta gurney guy hackett haddad hahn haig hale haley hall hamilton hammond
    hampton han hancock hanley hanna hansen hanson hardin harding hardy harmon harper harrell harris harrison
    hart harvey hasan hassan hastings hatfield hawkins hawthorne hayden hayes haynes healy heath hendrix henry
    hepburn herbert herman herrera herring hewitt hickey hicks higgins hill hines hiram ho hobbs hodge hoffman
    hogan holland holloway holmes holt homer hood hooper hope hopkins horne horton hossain house houston
    howard howe howell hu huang hubbard hudson huff hughes hull hume humphrey hunt hunter hurst hussain
    hussein hyde ibrahim ingram iqbal irvin irving irwin ito iyer jackson jacobs jacobson jain james jansen
    jarvis jay jeffery jeffrey jenkins jennings jensen johnson johnston jones jordan joshi joyce juarez judah
    jung kamau kane kang kaplan kapoor kato katz kaya keane kearney keating keith keller kelley kelly kelsey
    kemp kennedy kent kerr khalil khan kim king kirby kirk klein kline knapp knight knox kobayashi koch kovacs
    kowalski kramer krause krishna kruger kumar kwan lacey lam lamb lambert landry lane lang langdon lange
    lara larkin larson laurent lawrence lawson le leach lee lefebvre leland lennon leon leonard leroy leslie
    lester leung levi levine levy lewis li liang lim lima lin lincoln lindsay lindsey little liu lloyd logan
    long lord love lowe lowell lowery lucas luna luo luther lutz lyle lyman lynch lyon lyons mack madden
    maddox madison magee maguire mahon mahoney maldonado malhotra malik malone mann manning mansour mao marino
    marks marsh marshall martin martinez mason massey mathews mathis matthews maxwell may mayer maynard
    meadows medina mehta mejia melton mendoza menon mensah mercer merle merrick merrill merritt meyer michel
    middleton miles millar miller mills milton miranda mishra mitchell mohan molina molloy moloney monk monroe
    montague montgomery moody moon moore morales moran moreau moreno morgan morris morrison morrow mortimer
    morton moses moss moyer mozart mueller muir mukherjee mullen muller munoz munro murphy murray mwangi myers
    nagy naidu nair nakamura napoleon nash nasser navarro ndlovu neal neil nelson neville newell newman newton
    ng nguyen nichols nixon noble noel nolan norman norris novak nowak nugent oakes ochoa odom okafor okeke
    okoro oliveira oliver olson orr ortega ortiz osborne oswald otieno otis owen owens owusu pacheco padilla
    page paige paine palmer pandey park parker parks parrish parrott parsons patel paul payne peabody pearson
    peck pena peng penn percival percy pereira perez perkins perrin perry peters pham phelps phillips pierce
    pillai pitt pitts plath poe poole pope porter potter powell powers prakash prasad pratt prescott preston
    price prince pugh quincy quinn qureshi rafferty rahman ramos ramsay ramsey randall randolph rankin rao ray
    raymond reagan reddy redmond reed rees reese reeves reid reilly reyes reynolds rhodes ribeiro ricci rice
    rich richards richter rigby riley rios ritchie ritter rivas rivera roach robbins roberts robinson rodgers
    rodriguez roe rogers rojas roman romano romero roosevelt roper rosales rose rosenthal ross rossi roth
    rourke rowe roy royce rudd ruiz rush russell russo ruth ryan salazar salinas salvador sampson sanders
    sandoval santiago santos sato savage sawyer schmidt schneider schultz schulz schwartz scott sellers
    serrano sexton seymour shaffer shah shakespeare shankar shannon shapiro sharif sharma sharp sharpe shaw
    shea sheikh sheldon shelley shelton shepherd sheridan sherman short siddiqui sidney silva simmons simon
    sims sinclair singh skinner sloan small smith snell snow snyder solis solomon soto sousa souza sparks
    spence spencer stacey stafford stanley stanton stark starr steele stein stephens sterling stern stevens
    stewart stokes stone stout street strickland strong stuart sullivan sultan summers sun sutherland sutton
    suzuki swain swanson sweeney swift takahashi talbot tan tanaka tang tanner tate taylor terry thatcher
    thomas thompson thorne thornton thorpe tierney tilly todd torres townsend tracey tran traore travis trevor
    truman trump tucker turner twain tyler underwood valdez vance vargas vasquez vaughan vaughn vega verma
    vernon vicente vidal vincent visser vogel wade wagner wainwright walcott walker wall wallace waller wallis
    walls walsh walters walton wang ward ware warner warren watanabe waters watkins watson watts waugh wayne
    weaver webb weber webster weeks weiss welch wells wesley west wheeler whelan whitaker white whitney wilcox
    wiley wilkins willard williams willis wilson winslow winston winter winters winthrop wise witt wolf wolfe
    wolff wong wood woods woolf worth wren wright wu wyatt xu yadav yamada yamamoto yang yates yilmaz yoon
    york yoshida young zhang zhao zheng zhou zhu zimmerman"""
)
"""Common surnames, and every first name that is often a surname too."""

PLACES = words(
    """aberdeen accra addis afghanistan africa aires alabama alaska albania albany algeria america amherst
    amsterdam anaheim andalusia angeles angola ankara antarctica antwerp arabia aragon arctic argentina
    arizona arkansas armenia asia athens atlanta atlantic auckland australia austria azerbaijan baghdad
    bahamas baltimore bangalore bangkok bangladesh barbados barcelona bavaria beijing beirut belarus belfast
    belgium belgrade bengal bergen berkeley berlin bermuda birmingham blackpool bogota bohemia bolivia bologna
    bombay bonn bordeaux bosnia boston botswana brazil brighton brisbane bristol britain broadway bronx
    brunswick brussels bucharest budapest buenos bulgaria burma cairo calcutta calgary california cambodia
    cambridge camden cameroon canada canberra canterbury caracas cardiff caribbean casablanca castile
    catalonia charleston chennai cheshire chicago chile china cincinnati cleveland cologne colombia colombo
    colorado columbia congo connecticut constantinople copenhagen cork cornell cornwall coventry croatia cuba
    cyprus czechoslovakia dakota dallas damascus daytona delaware delhi denmark denver detroit dhaka doha
    dresden dubai dublin dundee earth ecuador edinburgh edmonton egypt england essex estonia ethiopia eton
    europe fiji finland flanders florida france frankfurt galway gaza geneva genoa germany ghana glasgow
    gloucester greece guangzhou guatemala guinea gujarat hague haiti halifax hamburg hampshire hanoi harlem
    hartford harvard havana hawaii helsinki hobart holland hollywood honduras hong honolulu houston hungary
    hyderabad iceland idaho illinois india indiana indianapolis indonesia iowa iran iraq ireland islamabad
    israel istanbul italy jakarta jamaica janeiro japan jersey jerusalem johannesburg kabul kansas karachi
    karnataka kashmir kathmandu kazakhstan kentucky kerala kiev knoxville kolkata kong korea krakow kuwait
    kyiv kyoto lafayette lagos lahore lancashire lanka latvia lebanon leeds leicester leipzig libya lisbon
    lithuania liverpool london louisiana louisville luxembourg lyon macedonia madrid maharashtra maine
    malaysia malibu malta manchester manhattan manila manitoba mannheim mars marseille maryland massachusetts
    mediterranean melbourne memphis mexico miami michigan middlesex midlands milwaukee minneapolis minnesota
    mississippi missouri moldova mongolia montana montenegro montevideo montreal morocco moscow mozambique
    mumbai munich nadu nairobi namibia naples nashville nassau nebraska nepal netherlands nevada newark
    newcastle nicaragua nigeria norfolk normandy norway nottingham nova oahu oakland ohio oklahoma omaha
    ontario oregon orleans osaka oslo ottawa oxford pacific pakistan palestine panama paraguay paris
    pennsylvania persia perth peru petersburg philadelphia philippines pittsburgh plymouth poland portland
    porto portsmouth portugal potomac prague princeton provence prussia puerto pune punjab qatar quebec
    queensland rajasthan raleigh reno rhodesia richmond rico rio riyadh romania rome rotterdam russia rwanda
    sacramento saigon salem salisbury samoa saskatchewan saxony scandinavia scotia scotland seattle senegal
    seoul serbia seville shanghai sheffield shenzhen shrewsbury siberia sicily singapore slovakia slovenia
    somalia somerset southampton spain sri stanford stockholm stoke stuttgart sudan suffolk surrey sussex
    swansea sweden switzerland syracuse syria taipei taiwan tampa tanzania tasmania tehran tennessee texas
    thailand tibet tokyo tonga toronto toulouse trinidad tucson tulsa tunisia turin turkey tuscany uganda
    ukraine uruguay utah utrecht uzbekistan valencia vancouver vatican vegas venezuela venice vermont vienna
    vietnam wales warsaw warwick washington waterloo wellington westminster wichita wigan wimbledon winnipeg
    wisconsin wyoming yale yemen yokohama york yorkshire yugoslavia zagreb zambia zealand zimbabwe zurich"""
)

BRANDS = words(
    """accenture adidas adobe airbnb allmusic amazon android angular apple audi azure barclays billboard
    bluetooth boeing chrome cisco comcast costco dell deloitte disney django docker ebay excel facebook fedex
    firefox fortran github gitlab gmail golang google grammy hadoop hilton honda ikea instagram intel ipad
    iphone java javascript jira kafka kindle kotlin kubernetes lenovo linkedin linux lloyds macbook marriott
    marvel mastercard matlab microsoft mysql netflix nike nintendo nissan nvidia oracle outlook paypal perl
    pixar playstation postgres postgresql powerpoint python react redis reuters rust safari salesforce samsung
    scala siri skype slack sony spark spotify starbucks tableau terraform tesco tesla toyota twitter
    typescript uber verizon visa vodafone volvo walmart whatsapp wifi wikipedia windows xbox yahoo youtube
    zoom"""
)

PEOPLES = words(
    """african african-american albanian american anglican anglo arab arabic argentine armenian asian
    australian austrian baptist belgian bengali brazilian british buddhist bulgarian byzantine canadian
    cantonese catholic chilean chinese christian colombian communist confederate conservative croatian cuban
    czech danish democrat democratic dutch egyptian english estonian ethiopian european filipino finnish
    french georgian german ghanaian greek hebrew hindi hindu hispanic hungarian icelandic indian indonesian
    iranian iraqi irish islamic israeli italian jamaican japanese jesuit jew jewish kannada kenyan korean
    labour latin lebanese liberal lutheran malayalam malaysian mandarin marathi methodist mexican mormon
    moroccan muslim nazi nigerian norwegian olympic orthodox ottoman pakistani palestinian persian peruvian
    philippine polish portuguese presbyterian protestant prussian punjabi quaker republican roman romanian
    russian saudi scottish serbian sikh slovak soviet spanish swedish swiss syrian taiwanese tamil telugu thai
    turkish ugandan ukrainian urdu venezuelan victorian vietnamese welsh"""
)
"""Nationalities, languages, faiths and parties."""

DATES = words(
    """monday tuesday wednesday thursday friday saturday sunday january february march april may june july
    august september october november december christmas easter halloween thanksgiving feb mar apr jun jul aug
    sep sept oct nov dec mon tue wed thu fri"""
)

NAMED_AFTER_PEOPLE = phrases(
    """calvin klein, ralph lauren, tommy hilfiger, louis vuitton, hugo boss, michael kors, marc jacobs,
    kate spade, tom ford, giorgio armani, christian dior, estee lauder, elizabeth arden, mary kay, ann taylor,
    eddie bauer, steve madden, jimmy choo, ted baker, fred perry, paul mitchell, laura ashley, john deere,
    john lewis, jack daniel, jack daniels, jim beam, johnnie walker, tim hortons, trader joe, papa john,
    jimmy john, uncle ben, aunt jemima, betty crocker, sara lee, charles schwab, edward jones, fannie mae,
    freddie mac, eli lilly, thomas cook, walt disney, aston martin, alfa romeo, dairy queen, burger king,
    harry potter, james bond, sherlock holmes, peter pan, mickey mouse, minnie mouse, donald duck, jane eyre,
    mary poppins, oliver twist, king kong, king lear, don quixote, lady gaga, mr clean, mr coffee, mr bean,
    bloody mary, hail mary, virgin mary, uncle sam, jim crow, john doe, jane doe, max planck, ann arbor,
    monte carlo, sierra leone, tel aviv, alma mater, ave maria, black sabbath, pearl jam, father christmas,
    mother nature, mother earth, lazy susan, adam optimizer, jesus christ, rose gold, victoria secret,
    mother jones, jethro tull, anna karenina, morgan stanley, art deco, art nouveau, johns hopkins"""
)
"""Brands, works and other things whose names would pass for a person's."""

CHARACTERS = words(
    "batman superman spider-man spiderman superboy batgirl supergirl catwoman barbie cinderella"
)
"""Figures of one gender whose names cannot be swapped."""

THING_NOUNS = words(
    """abbey academy act airlines airport airways arena associates association avenue award awards band bank
    bar bay beach boulevard bridge bros brothers building cafe canal capital castle cathedral center centre
    chair championship championships chapel church city clinic club co collection college commission committee
    company consulting corp corporation council county court crater creek cross cup dam day department disease
    district drive edition empire ensemble entertainment estate expedition experience falls farm fellow
    fellowship festival field foundation fund gallery games garden gardens gmbh grill group hall harbor
    harbour heights highway hill hills hospice hospital hotel house inc indians industries inn institute
    institution insurance island islands journal laboratory labs lake lane law league lecture lectures
    libraries library line llc ltd magazine mall mansion market medal media memorial motors museum network
    news office open orchestra palace park partners party pictures pizza plc point post press prize
    productions project province publications publishing quartet quintet ranch rangers records region republic
    restaurant review revolution river road scholarship school series services shop show society software
    solutions sons springs square stadium state station store story street studio studios syndrome systems
    team technologies temple theater theatre times tour tournament tower town township trio trophy trust union
    university valley village war way"""
)
"""Nouns that end the name of a place, an organisation or another thing, such as "Street" and "Award"."""

PLACE_PREFIXES = words("st ste saint san santa santo sao fort lake mount mt port cape los las hms uss ss")

WORKS = words(
    """film movie novel novella book album song single track series sitcom drama play musical opera ballet
    poem show episode comedy documentary game comic painting story memoir autobiography biography magazine
    band hit thriller soap serial titled entitled ship brand firm"""
)
"""Nouns that come before the title of a work, as in "the film Annie Hall"."""

RANKS = words(
    """dr doctor prof professor rev reverend captain capt colonel col major general gen lieutenant lt sergeant
    sgt corporal private admiral commander commodore marshal brigadier president senator sen governor gov
    mayor judge justice minister secretary chancellor ambassador premier representative rep councillor
    commissioner bishop archbishop cardinal rabbi imam pastor deacon dean coach officer detective inspector
    constable sheriff agent nurse chief speaker attorney principal superintendent hon mx drs"""
)
"""Titles that state no gender. A single name after one is usually a surname."""

JOBS = words(
    """manager engineer developer director analyst designer assistant associate lead head ceo cto cfo coo vp
    mp founder owner editor writer producer chair leader supervisor representative actor critic champion
    candidate member host star player cousin trooper partner fellow"""
)
"""More words for a person's job or role, besides `roles.ROLE_NOUNS`."""

OFFICIALS = words("adm comptroller coroner magistrate solicitor treasurer")
"""More titles before a name. They are apart from `RANKS`, on which the trainer's rule for "her" depends."""

AFTER_A_NAME = JOBS | words(
    """senior junior support sales marketing software data product project customer account technical resume
    cv curriculum vitae phd md mba esq jr sr ii iii iv vi vii viii chairman"""
)
"""Words that follow a person's name, as in a CV's heading, without being part of it."""

PARTICLES = words("de del della di da dos du van von der den la le ter zu al el bin ibn bint ap")
"""Lower-case words inside a name, as in "Ludwig van Beethoven"."""

ANIMALS = words(
    """animal ape badger beast bee bird buffalo bull bunny calf camel cat cattle chimp chimpanzee colt cow cub
    deer dog dolphin donkey dragon duck eagle elephant ewe filly foal fox frog goat goose gorilla hamster hare
    hawk hen horse hound insect kitten kitty lamb leopard lion mare monkey mouse mule owl ox panda parrot pet
    pig pony pup puppy rabbit rat rooster serpent shark sheep snake spaniel species spider squirrel stallion
    steed terrier tiger toad turtle whale wolf"""
)
"""Animals, which are often called "he" or "she"."""
