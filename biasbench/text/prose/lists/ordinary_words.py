"""Ordinary English words, which are not taken for names when they have a capital."""

from biasbench.text.prose.lists import words

ORDINARY = words(
    """ability able abroad absolute abstract abuse academic accept access accessory accident accord accuracy
    accurate achieve achievements acid acoustic act action active activity actual adapt adapter add additional
    address admin admit adult advance advantage adventure advice aerospace affair affect afraid afternoon age
    agency agile ago agree agreement agricultural ahead aid aim air aircraft alarm alcohol alert algorithm
    alive allow alongside alpha alright alternative alumni amateur amaze amid amongst amount analysis analyze
    anchor ancient angel anger angle angry animal anniversary announce annual answer anti apartment apocalypse
    apologies apology app appeal appear application apply appoint apprentice approach appropriate approval
    approve arch archive area argue arm army arrest arrival arrive arrow arsenal art article artificial
    artillery artistic artwork asap aspect assault assembly assess asset assist associate assume athletic
    atmosphere atomic attach attack attempt attend attitude audience audio authority auto automate automatic
    automobile available average avoid aware awesome awful aye baby bachelor back background backup bad badge
    bag balance ball baroque barrier base baseball basic basis basketball bass bath bathroom batteries battery
    battle bcc bear beast beat beaten beautiful beauty became bed bee beer began begin begun behavior
    behaviour being belief belt benefit best beta better beware bible bid big bike billing billion biology
    bird birth birthday bit black blade bland blank blind block blog blood bloody blue board boat body bolt
    bomb bone bonus boot born borough boss bottle bottom bought bowl box brain branch brass brave bread break
    breakfast breath brief brigade bright brilliant bring broad broadcast broke broken bronze brotherhood
    brought btw budget buffalo bug build built bull bullet bureau burger burn bus business busy butterfly
    button buy bye cab cabinet cable cage cake call camera camp campaign campus can cancel cancer cant canvas
    capitol car carbon card care career carry cartoon case cash cast casual cat catch category cattle caught
    cause cavalry cc celebrity cell cemetery central century ceremony certain certificate certifications chain
    challenge chamber chance change channel chapter character charge charger chart chat cheap check checkout
    cheer cheers cheese chemistry chess chest chicken child childhood children chip chocolate choice choir
    choose chorus chose chosen chronicle cinema circle circuit circus citizen civil claim class classic
    classical clean clear click climate clock close cloth clothes cloud coast code coffee coin cola cold
    collaborate collect collegiate colonial colony color colour column combat combine comfort comfortable
    comfy command comment commentary commerce commercial common commonwealth communicate communication
    community companion compare comparison compete complete complex component compound computer con concept
    concern concert concrete condition conduct conference confidential confirm conflict congrats congress
    connect consider constant construction consumer contact contain contemporary content contest context
    continental continue contract contrary contrast contribute control controversial convention conventional
    cool coordinate coordinator copper copy core corner corporate corps correct cost costume cosy cottage
    cotton counsel count counter country couple courage course cousin cover coverage cozy craft crash crazy
    cream create creative creator credit crew cricket crime criminal crisis criteria critical crowd crown
    crush cry cult cultural culture current custom cut cute cycle daily damage dance danger dangerous dark
    dashboard database date dead deal dear death debate debt debut decade decent decide decline deep default
    defeat defence defense define definite degree delay delete delicious deliver delivery delta deluxe demand
    demo demon depend depth deputy describe desert design desire desk desktop desperate dessert destroy detail
    detect determine develop device devil diagnosis dialogue diamond diary dictionary didnt die died
    difference different difficult digital dinner diploma direct dirty disappoint disaster disc discipline
    disco discount discover discovery discuss dish disorder display dispute distance distant distinct diverse
    divine division divorce doctoral doctorate document doesnt dog doing dollar dolphin domain domestic don't
    done dont doom door double doubt download downtown dozen draft drag dragon dramatic draw drawn dream dress
    drink driven driver drop drug drum drunk dry dual due duo dust duty dynamic dynasty eagle ear early earn
    earthquake east eastern easy eat economic economy edge edit editorial education educational effect
    effective efficiency efficient effort egg eight eighteen eighth elder eldest elect election electric
    electronic element elementary eleven elite else elsewhere email embassy emergency emotional empire employ
    empty enable encounter encyclopedia end enemy energy engage engine enjoy enter enterprise entire entry
    environment environmental epic equal equipment equivalent era error escalate escape essay essential
    establish estate etc eternal ethnic evaluate evening event everyday evidence evil exact exam example
    excellence excellent exchange excite exclusive exercise exhibit exist exit expand expect expensive
    experiment experimental expert expertise explain explore export express external extra extraordinary
    extreme eye fabric face facility fact factor factory faculty fail failure fair fake fall false fame
    familiar family famous fan fancy fantastic fantasy far farm fashion fast fat fate fault favor favorite
    favourite fax fear feature fed federal federation fee feed feedback feet fell fellow felt fever fiction
    fifteen fifth fifty fight figure file fill filmmaker final finance financial find fine finger finish fire
    firm fish fit five fix flag flame flash flat fleet flight flimsy floor flow flower fluid fly focus folk
    follow food fool foot football force foreign forest forever forget forgot form formal format former
    formula fortune forty forum fought found four fourteen fourth frame framework fraud free freedom freelance
    freight frequency fresh friendly front frontier fruit fuel full fun function functional fundamental
    funeral funk funny further furthermore future fwd fyi gain galaxy gang gap garage gas gate gave gay
    gazette gender generate generation genetic genius genre gentle genuine geography ghost giant gift glad
    glass global globe glory goal goalkeeper god going gold golden golf gone good goodbye gorgeous gospel got
    gothic government grade graduate grammar grand graphic grateful great greet grew grid ground grow grown
    growth guard guardian guess guild guilty guitar gulf gun gym hair half hand handbook handle happen happy
    hard hardware harmony hat hate head headquarters health healthcare healthy hear heard heart heat heaven
    heavy heavyweight height held helicopter hell hello help helpful hemisphere hence herald heritage hero hey
    hi hidden hide high hip hire historic historical history hiya hmm hobby hockey hold hole holiday holy home
    hometown honest honey honorary honour hook hop hope horrible horror horse hot hour household huge human
    hundred hurricane hurt hybrid ice icon idea ideal identify identity idol ill illegal im image imagine
    immediate impact imperial implement import important impossible impress improve inbox inch incident
    include income increase incredible independence independent index indicate individual indoor industrial
    industry infantry info inform initial injury ink inner innocent input inquiry insight install instance
    instant instrumental intelligence inter interact interest interests interface interior internal
    international internet interview introduce inventory investigate invoice involve iron isn't isnt issue
    item ive jacket jam jazz jet job join joint journey joy jump jungle jury kept key keyboard kick kid kill
    killer kind kindly kingdom kiss kit kitchen knew knowledge known kudos lab label labor lack laid land
    landscape language languages laptop large late latter laugh launch laundry layer learn least leather leave
    led left leg legacy legal legend legion legislative legislature length lens less lesson lest letter level
    liberty licence license lie life lifestyle lifetime lift light lightning lightweight likewise limit linear
    link lion liquid list listen literary literature little live load loan lobby local location lock lodge log
    logic login lol lonely long longtime look loop loose lose loss lost lot loud love lovely low luck lucky
    luggage lunch luxury lyric machine mad made magic mail main maintain majority maker manage manner manor
    manual map marathon marine marriage marry mask mass master match material math mathematics matter maximum
    meadow meal mean meant measure meat mechanical medical medicine medieval medium meet meh memory mental
    mention mentor menu merit message met metal method metro metropolitan micro mid middle middleweight
    midnight might migrate mile military milk mill millennium million mind mine mini minimal minimum ministry
    minor minute miracle mirror miss mission mistake mix mob mobile mode modern moment money monitor monster
    month mood moon moral more moreover morning motion motor mountain mouse move movement multi multimedia
    multiple municipal murder music mutual mystery myth nah name narrow nation national native natural nature
    naval navy nearby neat necessary neck need needless negative negotiate net network neutral new newspaper
    nice night nightmare nine nineteen nineteenth ninth noise noisy non nonsense nope normal north northeast
    northern northwest note notice notwithstanding nowadays nuclear number object objective observer obtain
    obvious occur ocean odd offer official oil ok okay old olympics omg onboard online operate operation
    opinion opportunity opposite optimize option orange order ordinary organ organic organization organize
    origin original outcome outdoor outer output outstanding oval overall overpriced oversee own oxygen pace
    pack package pad page paid pain paint pair panel paper paradise parallel parcel parent parish parliament
    parliamentary part partial particular partner pass passion passionate password past pasta patch patent
    path patriot pattern pay payment peace peak pen penalty pending per percent percentage perfect perform
    period permanent permit personal personnel pet pharmacy phase philharmonic philosophy phone photo
    photography phrase physical physics piano pick picture piece pin pine pink pioneer pipe pirate pit pitch
    place plain plan plane planet plant plastic plate platform platinum playoff playwright plaza pleasant
    pleasure plenty plot pls plug plus plz pocket poetry police policy polite political politics poll pool
    poor pop popular port portfolio portrait position positive possess possible possibly postgraduate
    potential poverty power practical practice praise prayer pre predict prefer premiere premium prepare
    present presidential pretty prevent previous price pride primary prime principle print printer prior
    priority prison privacy privy prix pro probable probably problem proceed process produce professional
    proficient profile profit program programme progress prominent promise promote prompt proof proper
    property prophet proposal protect protein protocol proud prove provide provincial provost ps psychology
    pub public publish pull pump punk pupil purchase pure purple purpose pursue pursuit push put pyramid
    quality quantum quarter query quest question quick quiet quote rabbit race radar radio rail railroad
    railway rain rainbow raise rally ran random range ranger rank rapid rare rat rate raven raw re reach read
    ready real reality realize really realm reason rebel reboot recall receipt receive recent reception recipe
    recommend record recovery red reduce refer reference references reflect reform refund refuse regard
    regardless regards regiment regional register regular reign reinstall relate relation relay release
    relevant reliable religion religious remain remember remote remove rent reopen repair repeat replace reply
    report represent reproduce republic request require rescue research resend reserve reset resident
    residential resolve resort resource respect respond response responsibility responsible rest restart
    restore result retail retire return reveal revenge revenue reverse revival revolution revolutionary revue
    rhythm ribbon rich ride rifle right ring rise risk rival robot rock rocket rogue role roll romance
    romantic room root rough round route routine rovers row royal rubber rude rugby rule rumble run runner
    rural sad safe safety said salad salary sale salon salt same sample sand sang satellite save saw scale
    scan scandal scarce scene schedule scheme science scientific scope score scout screen screenplay
    screenshot screenwriter script scrum sea search season seat second secondary secret section sector secure
    security seed seek seen select self sell semi seminary senate send sense sensor sent separate serious
    serve service session set settle setup seven seventeen seventh severe sex sexual shadow shall shame shape
    share sheet shell shift shine shipment shirt shock shoe shoot shore short shot shout shower shown shuttle
    sick side sight sign signal significant silence silent silk silver similar simple sin sincere sing sister
    site situation six sixteen sixth sixty size skill skin sky slam slave sleep slide slight slow small smart
    smell smile smoke smooth snake soccer social soft soil solar sold solid solo solution solve somehow
    sometime songwriter sorry sort sought soul sound soup source south southeast southern southwest spa space
    spacious speak spearhead special species specific spectrum speech speed speedway spend spent spider spin
    spirit spiritual split spoke spoken sport spot spread spring spy squad squadron stable stack staff stage
    stand standard start statement statistics status stay steady steak steal steam steel step stick stock
    stolen stop storage storm storyline straight strange strategy stream streamline strength stress strict
    strike string strip struck structure struggle stuck study stuff stupid sturdy style sub subject submit
    subscription subsequent substitute succeed success successful successor sudden sugar suggest suicide suit
    suite summary summit sun sung sunset sunshine super superb superior supervise supply suppose supreme sure
    surface surgery surprise survey survival survive survivor sushi swan sweet swim swing switch sword symbol
    symphony sync system table tablet tag taken tale talent talk tall tank tap tape target task taste tasty
    taught tavern tax taxi tea teach teammate tech technique technology teen teeth telegraph telephone
    television temporary ten tend tennis tenth term terminal terrible terrific territorial territory terror
    test text thank thats theme thence theology theory therapy thereafter thick thin thing third thirteen
    thirty thought thousand thread threat threw throne throw thrown thunder thx ticket tie tiger tight time
    tin tiny tip tire title told tomb tone took tool top topic total touch tough toy trade tradition
    traditional traffic tragedy trail train trainee transfer transit transport travel treasure treasury treat
    treaty tree trend trial triangle tribe tribune tribute trip triple troop trouble troubleshoot truck true
    truth try tube tune tunnel turn twelfth twelve twentieth twenty twilight twin twist type typical ugh ugly
    ultimate ultra unable undergraduate underground understood unfortunate uniform unique unit unite universal
    universe unknown unlike unsubscribe unusual update upgrade upload upper upset urban urgent usage use used
    useful useless using usual vacation vacuum valid value vampire variety various vary vast vehicle venue
    verify version versus very vessel veteran vice victim victory video view villa vintage violence virgin
    virtual virus vision visit visual vital vocal vogue voice volume vote voyage wait waitress wake walk wall
    want warm warmly warn warranty warrior wash wasnt wasp waste watch water waterproof wave weak wealth
    weapon wear weather web website wedding week weekend weight weird welcome welfare west western whatever
    whats wheel whereas whereupon whoever whole wide wifi wild win wind window wine wing winner wire wireless
    wisdom wish witch witness won wonder wonderful wonderland wont wool word work workshop world worldwide
    worn worry worse worst worth wound wow wrestle write written wrong wrote yard yay yeah year yellow yep yes
    yoga young youth zero zone zoo"""
)
